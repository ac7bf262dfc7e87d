package linefile_test

import (
	"context"
	"log"
	"os"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/linefile"
)

func ExampleRegistry_Load() {
	file, err := linefile.Registry{}.Load("testdata/greet.yaml", linefile.Options{Set: map[string]string{"who": "directory"}})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := file.Line.Run(context.Background(), assemblyline.Options{Stdout: os.Stdout}); err != nil {
		log.Fatal(err)
	}
	// Output: hello, directory
}
