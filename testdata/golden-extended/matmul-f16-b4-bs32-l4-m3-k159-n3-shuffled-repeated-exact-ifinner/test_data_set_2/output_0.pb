
BchosenJñÊìIÌLÁ®ÄşÄ¤H`È·É