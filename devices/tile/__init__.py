"""The tile IR and its builder, elementary functions, and the nests that fusion makes."""
