// Command protoc generates the Go code for .proto files, so that nobody has to install Google's compiler. It must run in the root of
// Seedbed's module, whose go.mod decides the versions of the plugins.
package main

import (
	"bytes"
	"context"
	"errors"
	"log"
	"os"
	"os/exec"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/pluginpb"
)

// plugins maps each plugin's package to its options.
var plugins = map[string]string{
	"google.golang.org/protobuf/cmd/protoc-gen-go":     "paths=source_relative",
	"connectrpc.com/connect/cmd/protoc-gen-connect-go": "paths=source_relative,package_suffix=,simple",
}

func main() {
	for _, path := range os.Args[1:] {
		if err := generate(context.Background(), path); err != nil {
			log.Fatalf("%s: %v", path, err)
		}
	}
}

func generate(ctx context.Context, path string) error {
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(&protocompile.SourceResolver{}), SourceInfoMode: protocompile.SourceInfoStandard}
	files, err := compiler.Compile(ctx, path)
	if err != nil {
		return err
	}
	request := &pluginpb.CodeGeneratorRequest{FileToGenerate: []string{path}}
	for i := range files[0].Imports().Len() {
		request.ProtoFile = append(request.ProtoFile, protodesc.ToFileDescriptorProto(files[0].Imports().Get(i)))
	}
	request.ProtoFile = append(request.ProtoFile, protodesc.ToFileDescriptorProto(files[0]))
	for plugin, options := range plugins {
		request.Parameter = &options
		if err := runPlugin(ctx, plugin, request); err != nil {
			return err
		}
	}
	return nil
}

func runPlugin(ctx context.Context, plugin string, request *pluginpb.CodeGeneratorRequest) error {
	input, err := proto.Marshal(request)
	if err != nil {
		return err
	}
	command := exec.CommandContext(ctx, "go", "run", plugin)
	command.Stdin, command.Stderr = bytes.NewReader(input), os.Stderr
	output, err := command.Output()
	response := &pluginpb.CodeGeneratorResponse{}
	if err := errors.Join(err, proto.Unmarshal(output, response)); err != nil {
		return err
	}
	if response.Error != nil {
		return errors.New(response.GetError())
	}
	for _, file := range response.File {
		err = errors.Join(err, os.WriteFile(file.GetName(), []byte(file.GetContent()), 0o644))
	}
	return err
}
