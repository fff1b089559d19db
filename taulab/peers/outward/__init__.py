"""Write stored episodes in the peers' formats."""
