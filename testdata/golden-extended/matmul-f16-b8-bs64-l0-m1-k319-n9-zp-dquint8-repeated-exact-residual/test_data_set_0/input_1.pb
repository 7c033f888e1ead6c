	
BresidualJ`Ç€D`F@Ç@Æ@G`D€Ä Ç