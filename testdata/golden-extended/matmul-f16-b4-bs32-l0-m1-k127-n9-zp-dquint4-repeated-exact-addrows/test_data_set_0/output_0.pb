	
BAdd1JÄE ½TGfGð>LŠE<F°C