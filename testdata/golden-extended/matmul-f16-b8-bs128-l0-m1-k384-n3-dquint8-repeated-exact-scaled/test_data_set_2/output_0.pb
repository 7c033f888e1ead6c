
BMul2JÇXvTÌ1