package nvidia

var Functions = functions
