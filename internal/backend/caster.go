package backend

// A Caster changes the precision of arrays.
type Caster interface {
	// Cast returns x in the other precision, rounded to nearest. It stays real or complex.
	Cast(x Array, to Type) (Array, error)
}
