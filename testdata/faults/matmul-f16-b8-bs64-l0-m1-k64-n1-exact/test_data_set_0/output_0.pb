
BYJPÂ