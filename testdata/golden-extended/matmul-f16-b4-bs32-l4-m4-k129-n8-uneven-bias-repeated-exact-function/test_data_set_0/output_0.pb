
BYJ@ CÀ¼·HtÊèDPÉÀHòHüÅÀÂ¿ÈHÏ:H¶É½ZGñMZË°Æ0¿0IlEø= 8TG0ÆPBpC+Hp¿¨I>F