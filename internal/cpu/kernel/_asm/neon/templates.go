package neon

// These templates take their registers in Arm's order: the result, then the left and right operands.
var (
	fadd  = lanewise("fadd", 0x4e20d400)
	fsub  = lanewise("fsub", 0x4ea0d400)
	fmul  = lanewise("fmul", 0x6e20dc00)
	fdiv  = lanewise("fdiv", 0x6e20fc00)
	faddp = lanewise("faddp", 0x6e20d400)
	fcmeq = lanewise("fcmeq", 0x4e20e400)
	fcmge = lanewise("fcmge", 0x6e20e400)
	fcmgt = lanewise("fcmgt", 0x6ea0e400)
	cmgt  = lanewise("cmgt", 0x4ea03400)
	fsqrt = template{defines, "fsqrt v{0}.{T}, v{1}.{T}", 0x6ea1f800}
	bic   = template{defines, "bic v{0}.16b, v{1}.16b, v{2}.16b", 0x4e601c00}
	mvn   = template{defines, "mvn v{0}.16b, v{1}.16b", 0x6e205800}

	fcvtl  = template{defines, "fcvtl v{0}.2d, v{1}.2s", 0x0e617800}
	fcvtl2 = template{defines, "fcvtl2 v{0}.2d, v{1}.4s", 0x4e617800}
	fcvtn  = template{defines, "fcvtn v{0}.2s, v{1}.2d", 0x0e616800}
	fcvtn2 = template{updates, "fcvtn2 v{0}.4s, v{1}.2d", 0x4e616800}

	fmla = native(updates, "VFMLA V{2}.{T}, V{1}.{T}, V{0}.{T}")
	fmls = native(updates, "VFMLS V{2}.{T}, V{1}.{T}, V{0}.{T}")
	add  = native(defines, "VADD V{2}.{T}, V{1}.{T}, V{0}.{T}")
	sub  = native(defines, "VSUB V{2}.{T}, V{1}.{T}, V{0}.{T}")
	cmeq = native(defines, "VCMEQ V{2}.{T}, V{1}.{T}, V{0}.{T}")
	zip1 = native(defines, "VZIP1 V{2}.{T}, V{1}.{T}, V{0}.{T}")
	zip2 = native(defines, "VZIP2 V{2}.{T}, V{1}.{T}, V{0}.{T}")
	dup  = native(defines, "VDUP V{1}.{E}[0], V{0}.{T}")

	and = native(defines, "VAND V{2}.B16, V{1}.B16, V{0}.B16")
	orr = native(defines, "VORR V{2}.B16, V{1}.B16, V{0}.B16")
	eor = native(defines, "VEOR V{2}.B16, V{1}.B16, V{0}.B16")
	bsl = native(updates, "VBSL V{2}.B16, V{1}.B16, V{0}.B16") // {0} = {0} ? {1} : {2}, bit by bit
	bit = native(updates, "VBIT V{2}.B16, V{1}.B16, V{0}.B16") // {0} = {2} ? {1} : {0}, bit by bit

	zero        = native(defines, "VMOVI $0, V{0}.B16")
	copyVector  = native(copies, "VMOV V{1}.B16, V{0}.B16")
	swapSingles = native(defines, "VREV64 V{1}.S4, V{0}.S4")
	swapDoubles = native(defines, "VEXT $8, V{1}.B16, V{1}.B16, V{0}.B16")
)

// byElement maps a vector product to its by-element variant, which multiplies by lane 0 of the right operand.
var byElement = map[template]template{
	fmla: {updates, "fmla v{0}.{T}, v{1}.{T}, v{2}.{E}[0]", 0x4f801000},
	fmls: {updates, "fmls v{0}.{T}, v{1}.{T}, v{2}.{E}[0]", 0x4f805000},
	fmul: {defines, "fmul v{0}.{T}, v{1}.{T}, v{2}.{E}[0]", 0x4f809000},
}

func lanewise(name string, encoding uint32) template {
	return template{defines, name + " v{0}.{T}, v{1}.{T}, v{2}.{T}", encoding}
}
