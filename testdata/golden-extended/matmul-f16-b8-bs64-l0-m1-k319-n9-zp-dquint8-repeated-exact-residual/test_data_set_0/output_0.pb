	
BAdd1JRÍEh?’Ë5ÊuL®L`DmĞ