"""What the commands and keys do: each is a function of the parts and the words typed."""
