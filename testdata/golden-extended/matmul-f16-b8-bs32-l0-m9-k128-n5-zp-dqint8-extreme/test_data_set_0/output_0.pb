	
BYJZ§QcКSМPPеР§СcJSLPРеP D“А”Д FrЕ§QcКSМPPеР§СcJSLPРеPY5ој4АДBиє§QcКSМPPеР§СcJSLPРеPD3Ѕ®ЅщBД