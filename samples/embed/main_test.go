package main

func Example() {
	main()
	// Output:
	// would modify login = "bsample"
	// would add login = "cmuster"
	// succeeded: 1 added, 1 modified, 1 unchanged
	// succeeded: 0 added, 0 modified, 3 unchanged
}
