/* Text inside HTML, SVG and XML. */
#pragma once

/* Safe as content and in a quoted attribute. Line ends survive; other control characters and bytes
 * that are not UTF-8 become '?'. */
const char *markup_text(const char *text);
