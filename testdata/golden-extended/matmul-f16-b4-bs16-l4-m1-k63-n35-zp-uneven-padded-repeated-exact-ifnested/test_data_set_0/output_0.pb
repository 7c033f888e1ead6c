#
BchosenJFáOÀLšÈ¬Ä`Â|HLÂDF˜¿šGÄÆ4JDXCsH\HþN–ÍËNDLÆM@¿`>àE&JTÃžËÌÇHAÌ¦J`G˜DìÅøÅ