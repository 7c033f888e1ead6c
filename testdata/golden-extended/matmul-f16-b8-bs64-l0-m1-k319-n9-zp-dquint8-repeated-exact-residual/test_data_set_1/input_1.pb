	
BresidualJ ∆ E‡≈`∆Ä«`D†∆¿F†≈