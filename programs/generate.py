"""Writes the larger inputs of suite.txt into the current folder, the same each time."""
import json

with open("orders.json", "w") as file:
    json.dump([{"id": i, "customer": "customer %d" % (i * 7919 % 5003), "total": i * 31 % 997,
                "tags": ["tag%d" % (i * k % 101) for k in (3, 5, 7)]} for i in range(12000)], file)

with open("templates.cc", "w") as file:
    print("""template <int N> struct list {
    list *next;
    long values[N % 7 + 1];
    long sum() const { long all = 0; for (long each : values) all += each * N; return all; }
    long walk() const { long all = 0; for (auto at = this; at; at = at->next) all += at->sum(); return all; }
};""", file=file)
    for i in range(60):
        print("long walk%d(const list<%d> &head) { return head.walk(); }" % (i, i), file=file)

with open("queens.smt2", "w") as file:
    queens = range(14)
    for i in queens:
        print("(declare-const q%d Int) (assert (<= 1 q%d %d))" % (i, i, len(queens)), file=file)
    for slope in (0, 1, -1):
        print("(assert (distinct %s))" % " ".join("(+ q%d (* %d %d))" % (i, slope, i) for i in queens),
              file=file)
    print("(check-sat)", file=file)

with open("words.txt", "w") as file:
    print(*("%x" % (i * i * 7919 % 1000003) for i in range(60000)), file=file)
