"""The methods of the two papers, and the baselines that the first sets against its own."""
