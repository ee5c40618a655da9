.PHONY: build test lint bench demo clean

build: ## the four binaries, into bin/
	CGO_ENABLED=0 go build -o bin/ ./cmd/...

test:
	go test ./...

lint:
	go vet ./...
	golangci-lint run ./...

bench:
	go test -run '^$$' -bench . -benchmem ./...

demo:
	go run ./cmd/headroom demo

clean:
	rm -rf bin
