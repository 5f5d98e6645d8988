# Reads C files, and prints each group of files that form a circle, on one line in order of name.
# A header leads to the headers that it includes. A .c file leads to the .c files whose functions
# it names, but for those in a hooks.h, which are there to be called back.
function reach(from, start, count, i, next_files) {
    count = split(leads[from], next_files, " ")
    for (i = 1; i <= count; i++)
        if (!((start, next_files[i]) in reaches)) {
            reaches[start, next_files[i]]
            reach(next_files[i], start)
        }
}
function lead(from, to) {
    if (from != to && !((from, to) in edge)) {
        edge[from, to]
        leads[from] = leads[from] " " to
    }
}
FNR == 1 {
    file[++files] = FILENAME
    short = FILENAME
    sub(/^(allocators\/include|allocators|bench\/harness|bench)\//, "", short)
    header[short] = FILENAME
}
FILENAME ~ /\.h$/ {
    if (split($0, quoted, "\"") == 3 && /^# *include/)
        includes[FILENAME, quoted[2]]
    gsub(/__attribute__\(\(([^()]|\([^()]*\))*\)\)/, "")
    if (FILENAME !~ /\/hooks\.h$/ && /^ ?[A-Za-z]/ && match($0, /[a-z_0-9]+\(/))
        declared[substr($0, RSTART, RLENGTH - 1)]
    next
}
{
    line = (in_comment ? "/*" : "") $0
    gsub(/'\\?.'|"([^"\\]|\\.)*"|\/\*([^*]|\*+[^*\/])*\*+\//, " ", line)
    in_comment = sub(/\/\*.*/, "", line)
    gsub(/__attribute__\(\(([^()]|\([^()]*\))*\)\)|(\.|->)[a-z_0-9]+/, " ", line)
    if (line ~ /^[A-Za-z]/ && line !~ /;$/ && match(line, /[a-z_0-9]+\(/)) {
        name = substr(line, RSTART, RLENGTH - 1)
        if (line ~ /^static/)
            private[FILENAME, name]
        else if (line !~ /^SHIM_EXPORT/) # Everyone else means libc by those names.
            home[name] = FILENAME
    }
    for (count = split(line, word, /[^A-Za-z_0-9]+/); count > 0; count--)
        names[FILENAME, word[count]]
}
END {
    for (pair in includes)
        if (split(pair, part, SUBSEP) && part[2] in header)
            lead(part[1], header[part[2]])
    for (pair in names)
        if (split(pair, part, SUBSEP) && part[2] in home && !(pair in private) && part[2] in declared)
            lead(part[1], home[part[2]])
    for (i = 1; i <= files; i++)
        reach(file[i], file[i])
    for (i = 1; i <= files; i++) {
        group = ""
        for (j = i; j <= files && !(i in shown && j == i); j++)
            if ((file[i], file[j]) in reaches && (file[j], file[i]) in reaches) {
                group = group " " file[j]
                shown[j]
            }
        if (group)
            print substr(group, 2)
    }
}
