	
BYJ6ŒÍVNÅÀBÆÄÆpIèH„EÚÍèÉPFôÉÀº€:QM^L°Ì¦È€HNÒLHÈ"L°É&É