
BchosenJ”F¶L`Ã E°ÈH„Ä>@¼