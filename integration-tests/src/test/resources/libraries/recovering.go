// Has lib/pq's listener listen for good, and prints what reaches it.
package main

import (
	"fmt"
	"log"
	"os"
	"time"

	"github.com/lib/pq"
)

func main() {
	listener := pq.NewListener(os.Args[1], 500*time.Millisecond, 5*time.Second, nil)
	if err := listener.Listen("news"); err != nil {
		log.Fatal(err)
	}
	for notification := range listener.Notify {
		// It sends nil after it has connected again.
		if notification != nil {
			fmt.Println(notification.Extra)
		}
	}
}
