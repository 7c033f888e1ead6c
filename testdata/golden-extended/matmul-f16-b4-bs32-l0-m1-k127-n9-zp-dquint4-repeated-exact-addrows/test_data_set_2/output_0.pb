	
BAdd1JŠE6KıKJÖÄÌC¬L´F