# Builds a hash of small nested records, and walks it in order.
my %records;
$records{"key$_"} = [$_, "value$_", {number => $_}] for 1 .. 60000;
my $length = 0;
$length += length $records{$_}[1] for sort keys %records;
print "$length\n";
