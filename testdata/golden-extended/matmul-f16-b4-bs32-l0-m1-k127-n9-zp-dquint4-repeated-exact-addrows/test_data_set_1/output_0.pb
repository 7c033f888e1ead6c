	
BAdd1JÎE¨ÊºJœÄVDÈG\Hà9zK