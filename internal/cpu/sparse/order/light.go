package order

// eliminateLight eliminates together the light variables of degree under limit, no two of them neighbours, and appends
// them to order. This is Liu's multiple elimination (1985), kept for where it saves most: the many levels of a factor in
// a mixed model each touch a few long lists, and these are then read once instead of once for each level.
func (q *quotient) eliminateLight(limit int32, order []int32) []int32 {
	done, touched := len(order), q.touched[:0]
	for _, v := range q.first[q.least:limit] {
		for ; v != none; v = q.nodes[v].next {
			if q.isLight(&q.nodes[v]) {
				order, touched = append(order, v), q.touch(&q.nodes[v], touched)
			}
		}
	}
	elementMark := q.stamp
	q.stamp++
	for _, pivot := range order[done:] { // Its list and degree are already those of its element.
		p := &q.nodes[pivot]
		q.dequeue(p)
		p.weight, p.mark = 0, elementMark
		q.remaining--
	}
	for _, v := range touched {
		q.nodes[v].weight *= -1
	}
	for _, v := range touched {
		q.adoptElements(&q.nodes[v], elementMark)
		if degree := q.exactDegree(v); v < q.own {
			q.dequeue(&q.nodes[v])
			q.enqueue(v, degree)
		}
	}
	q.touched = touched
	return order
}

// isLight reports whether no pivot has touched x, and its neighbours' lists are on average twice as long as its own.
func (q *quotient) isLight(x *node) bool {
	if x.elements > 0 || x.weight < 0 {
		return false
	}
	var lengths int64
	for _, u := range q.list(x) {
		lengths += int64(q.nodes[u].length)
	}
	return lengths >= 2*int64(x.length)*int64(x.length)
}

// touch negates the weights of the neighbours of x that are not yet in touched, and appends them to it.
func (q *quotient) touch(x *node, touched []int32) []int32 {
	for _, u := range q.list(x) {
		if y := &q.nodes[u]; y.weight > 0 {
			y.weight, touched = -y.weight, append(touched, u)
		}
	}
	return touched
}

// adoptElements moves the neighbours of x that bear the mark to the elements in its list.
func (q *quotient) adoptElements(x *node, mark int64) {
	list := q.list(x)
	for i := x.elements; i < x.length; i++ {
		if q.nodes[list[i]].mark == mark {
			list[i], list[x.elements] = list[x.elements], list[i]
			x.elements++
		}
	}
}

// exactDegree weighs the neighbours of v, and drops from its list the variables that one of its elements covers.
func (q *quotient) exactDegree(v int32) (degree int32) {
	nodes, x, mark := q.nodes, &q.nodes[v], q.stamp
	q.stamp++
	x.mark = mark
	list := q.list(x)
	for _, e := range list[:x.elements] {
		for _, u := range q.list(&nodes[e]) {
			y := &nodes[u]
			weight := y.weight
			if y.mark == mark {
				weight = 0
			}
			degree, y.mark = degree+weight, mark
		}
	}
	x.length = x.elements
	for _, u := range list[x.elements:] {
		if y := &nodes[u]; y.weight > 0 && y.mark != mark {
			degree, list[x.length] = degree+y.weight, u
			x.length++
		}
	}
	return degree
}
