	
BAdd1JÌ?`ÍH°I‘L ?,B~ÉÑF