
BYJgE`е┼BЫи{HКEpхT╦▄й╧"I\ф.GяеоL