# Indexes generated documents by word, and keeps the most recent ones.
use strict;
use warnings;

my $state = 1;
sub draw { $state = ($state * 1103515245 + 12345) % 2147483648; return ($state >> 8) % $_[0] }

my @words = map { join '', map { chr(97 + draw(26)) } 0 .. 2 + draw(9) } 1 .. 5000;
my (%index, @recent);
for my $number (1 .. 420) {
    my $text = '';
    $text .= $words[draw(1 + draw(5000))] . ' ' for 0 .. 10 + draw(100);
    my %counts;
    $counts{$_}++ for split ' ', $text;
    push @{ $index{$_} }, "$number:$counts{$_}" for sort keys %counts;
    push @recent, { text => $text, counts => \%counts };
    shift @recent if @recent > 100;
}
print scalar(keys %index), "\n";
