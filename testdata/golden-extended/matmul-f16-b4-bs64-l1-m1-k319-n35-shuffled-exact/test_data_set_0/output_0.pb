#
BYJF¸Â3ÉÖP‚F€ºfFø?LPDÆTË¨@`Å,ÐÑÊ×LlM FµÍ|GÞÈ8I^ÈtFðE¼H¸Á0?¬DNË´Á¿ÈlHjÒP¾žÉ