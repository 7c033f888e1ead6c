
BY2J@”JiH*É˜Cx<_M<žÍ´HÎIHÉ<Ç„BöIðFÎL@¼†É¾ÈxBAŒÄkK`ÌZIôIØEP=ÔGàDÐF´Ê