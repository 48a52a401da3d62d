package awsmux

import (
	"fmt"
	"slices"
	"sync"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

// A Sequence orders resources of any provider, by adding edges to the resource graph. It runs steps
// in order, at most width at a time. A destroy runs them in reverse. The zero value has width 1.
//
//	var sequence awsmux.Sequence
//	for index := range 12 {
//		step := sequence.Step()
//		_, err := ec2.NewEip(ctx, fmt.Sprint("address-", index), nil, step.Options())
//		...
//	}
type Sequence struct {
	width    int
	finished [][]pulumi.Resource
	current  *SequenceStep
}

// NewSequence returns a Sequence that runs at most width steps at once.
func NewSequence(width int) (*Sequence, error) {
	if width < 1 {
		return nil, fmt.Errorf("a Sequence's width is a whole number from 1 up, not %d", width)
	}
	return &Sequence{width: width}, nil
}

// Step begins the next step. It waits for all earlier ones but the last width - 1.
func (s *Sequence) Step() *SequenceStep {
	if s.current != nil {
		s.finished = append(s.finished, s.current.close())
	}
	s.current = &SequenceStep{waitsFor: s.predecessors()}
	return s.current
}

// Edges to width steps are enough, as those wait for the rest. A step without a custom resource
// does not count: an edge to an empty component is no edge.
func (s *Sequence) predecessors() []pulumi.Resource {
	isCustom := func(member pulumi.Resource) bool {
		_, custom := member.(pulumi.CustomResource)
		return custom
	}
	var found []pulumi.Resource
	width := max(s.width, 1)
	for index, needed := len(s.finished)-width, width; index >= 0 && needed > 0; index-- {
		found = append(found, s.finished[index]...)
		if slices.ContainsFunc(s.finished[index], isCustom) {
			needed--
		}
	}
	return found
}

// A SequenceStep holds the resources that take one turn in a [Sequence].
type SequenceStep struct {
	waitsFor []pulumi.Resource

	// A member's children may be declared inside ApplyT, on other goroutines.
	mutex   sync.Mutex
	members []pulumi.Resource
	closed  bool
}

// Options returns the option that puts a resource and its children in this step.
func (s *SequenceStep) Options() pulumi.ResourceOption {
	// The edges are an option of their own, because a later transformation would discard this one's result.
	return pulumi.Composite(
		pulumi.DependsOn(s.waitsFor),
		pulumi.Transformations([]pulumi.ResourceTransformation{s.join}),
	)
}

func (s *SequenceStep) close() []pulumi.Resource {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.closed = true
	return slices.Clone(s.members)
}

func (s *SequenceStep) join(args *pulumi.ResourceTransformationArgs) *pulumi.ResourceTransformationResult {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.closed {
		// Children inherit this transformation, so one that is declared late did not ask to join.
		if opts, err := pulumi.NewResourceOptions(args.Opts...); err != nil || !slices.Contains(s.members, opts.Parent) {
			return refuseLateMember(args)
		}
	}
	s.members = append(s.members, args.Resource)
	return nil
}

// A transformation cannot return an error, so this makes the resource wait for an output that fails.
func refuseLateMember(args *pulumi.ResourceTransformationArgs) *pulumi.ResourceTransformationResult {
	failure := pulumi.String(args.Name).ToStringOutput().ApplyT(func(name string) ([]pulumi.Resource, error) {
		return nil, fmt.Errorf("%q joins a step of a Sequence after the next step has begun, so nothing would wait "+
			"for it. Declare each step's resources before the next step, and not inside ApplyT", name)
	})
	opts := append(slices.Clone(args.Opts), pulumi.DependsOnInputs(failure.(pulumi.ResourceArrayOutput)))
	return &pulumi.ResourceTransformationResult{Props: args.Props, Opts: opts}
}
