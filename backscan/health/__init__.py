"""Whether objects are well: Flux's health expressions where given, kstatus's rules otherwise."""
