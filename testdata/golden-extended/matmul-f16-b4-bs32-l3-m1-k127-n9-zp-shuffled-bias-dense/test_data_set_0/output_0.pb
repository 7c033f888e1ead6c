	
BYJ	IH>J{Cu¿*D4Hã4·Æ