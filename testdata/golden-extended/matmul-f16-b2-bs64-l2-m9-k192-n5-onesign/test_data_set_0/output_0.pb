	
BYJZéËâÊéÌzË ÌFKaJ¨LöJ’KË§ÊÞÌKËØËÓKÎJéLeKL×Ë×ÊõÌrËÌKaJ¢LKpKãËáÊßÌzË Ì}K¥JËLGKÛKöËßÊ÷ÌrËÌ