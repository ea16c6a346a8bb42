package ref

import "runtime"

// ballast makes the collector run less often. The tests keep little and allocate much, so
// without it they would spend a third of their time collecting. Its pages are never touched.
var ballast = make([]byte, 48<<20)

func init() { runtime.KeepAlive(ballast) }
