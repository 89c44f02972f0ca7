"""What is made from scores: reports, comparisons, the audit, the overview and hosted platforms' files."""
