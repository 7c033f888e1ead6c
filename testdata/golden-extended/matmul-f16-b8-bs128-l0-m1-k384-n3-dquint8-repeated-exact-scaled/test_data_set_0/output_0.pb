
BMul2JV\cP1K