"""Builds a dictionary of small records, and sorts it."""
records = {"key%d" % i: [i, str(i), (i, i + 1)] for i in range(100000)}
print(sum(len(each[1]) for each in sorted(records.values(), key=lambda each: each[1])))
