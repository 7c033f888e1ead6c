
BYJA9DlÉ´FHŠMºË