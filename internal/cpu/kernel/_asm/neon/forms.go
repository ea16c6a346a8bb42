package neon

// The vector instructions. Their registers are in Arm's order: the result, then the left and right operands.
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
	fsqrt = form{sets, "fsqrt v{0}.{T}, v{1}.{T}", 0x6ea1f800}
	bic   = form{sets, "bic v{0}.16b, v{1}.16b, v{2}.16b", 0x4e601c00}
	mvn   = form{sets, "mvn v{0}.16b, v{1}.16b", 0x6e205800}

	fmla = native(updates, "VFMLA V{2}.{T}, V{1}.{T}, V{0}.{T}")
	fmls = native(updates, "VFMLS V{2}.{T}, V{1}.{T}, V{0}.{T}")
	add  = native(sets, "VADD V{2}.{T}, V{1}.{T}, V{0}.{T}")
	sub  = native(sets, "VSUB V{2}.{T}, V{1}.{T}, V{0}.{T}")
	cmeq = native(sets, "VCMEQ V{2}.{T}, V{1}.{T}, V{0}.{T}")
	zip1 = native(sets, "VZIP1 V{2}.{T}, V{1}.{T}, V{0}.{T}")
	zip2 = native(sets, "VZIP2 V{2}.{T}, V{1}.{T}, V{0}.{T}")
	dup  = native(sets, "VDUP V{1}.{E}[0], V{0}.{T}")

	and = native(sets, "VAND V{2}.B16, V{1}.B16, V{0}.B16")
	orr = native(sets, "VORR V{2}.B16, V{1}.B16, V{0}.B16")
	eor = native(sets, "VEOR V{2}.B16, V{1}.B16, V{0}.B16")
	bsl = native(updates, "VBSL V{2}.B16, V{1}.B16, V{0}.B16") // the result's own bits choose the left operand
	bit = native(updates, "VBIT V{2}.B16, V{1}.B16, V{0}.B16") // the right operand's bits let the left one in

	zero        = native(sets, "VMOVI $0, V{0}.B16")
	copyVector  = native(copies, "VMOV V{1}.B16, V{0}.B16")
	swapSingles = native(sets, "VREV64 V{1}.S4, V{0}.S4")
	swapDoubles = native(sets, "VEXT $8, V{1}.B16, V{1}.B16, V{0}.B16")
)

// byElement gives the products that take lane 0 of their right operand for all its lanes.
var byElement = map[form]form{
	fmla: {updates, "fmla v{0}.{T}, v{1}.{T}, v{2}.{E}[0]", 0x4f801000},
	fmls: {updates, "fmls v{0}.{T}, v{1}.{T}, v{2}.{E}[0]", 0x4f805000},
	fmul: {sets, "fmul v{0}.{T}, v{1}.{T}, v{2}.{E}[0]", 0x4f809000},
}

func lanewise(name string, word uint32) form {
	return form{sets, name + " v{0}.{T}, v{1}.{T}, v{2}.{T}", word}
}
