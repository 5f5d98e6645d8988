/* Text inside HTML, SVG and XML. */
#ifndef HARNESS_MARKUP_H
#define HARNESS_MARKUP_H

/* Safe as content and in a quoted attribute. Line ends survive; other control characters and bytes
 * that are not UTF-8 become '?'. */
const char *markup_text(const char *text);

#endif
