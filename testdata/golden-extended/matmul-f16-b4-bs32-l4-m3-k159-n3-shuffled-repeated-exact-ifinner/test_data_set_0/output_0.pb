
BchosenJ@╥змbDб╖я╟лpHJM&M