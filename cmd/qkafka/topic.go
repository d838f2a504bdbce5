package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/qkafka/qkafka/handle"
)

func topicCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "topic",
		Short: "Create or delete a topic",
		RunE: func(*cobra.Command, []string) error {
			return errors.New("want topic create NAME or topic delete NAME; qkafka topics lists them")
		},
	}
	cmd.AddCommand(createTopicCommand(), deleteTopicCommand())
	return cmd
}

func createTopicCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "create NAME --partitions N",
		Short:   "Create a topic, and wait until it can be used",
		Example: "  qkafka topic create trades -b localhost:9092 --partitions 6\n  qkafka topic create positions --partitions 1 --compact",
		Args:    oneTopic,
	}
	conn, flags, topic := addConnectionFlags(cmd), cmd.Flags(), handle.NewTopic{Configs: map[string]string{}}
	flags.Int32Var(&topic.Partitions, "partitions", 0, "the `number` of partitions")
	flags.Int16Var(&topic.Replicas, "replicas", 0, "the `number` of copies of each (default the broker's)")
	compact := flags.Bool("compact", false, "keep the latest message of each key for good, and drop the older ones")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case topic.Partitions < 1:
			return errors.New("give --partitions N, of 1 or more")
		case !flags.Changed("replicas"):
			topic.Replicas = -1
		case topic.Replicas < 1:
			return errors.New("--replicas must be 1 or more")
		}
		topic.Name = args[0]
		if *compact {
			topic.Configs["cleanup.policy"] = "compact"
		}
		return conn.runInterruptibly(cmd.Context(), func(alias *handle.Alias) error { return alias.CreateTopic(topic) })
	}
	return cmd
}

func deleteTopicCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "delete NAME",
		Short:   "Delete a topic and its messages, after asking",
		Example: "  qkafka topic delete trades -b localhost:9092\n  qkafka topic delete scratch --yes",
		Args:    oneTopic,
	}
	conn := addConnectionFlags(cmd)
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask; it counts only on the command line")
	// A variable or a config file would answer for every topic to come.
	var agreed bool
	cmd.PersistentPreRunE = func(cmd *cobra.Command, args []string) error {
		agreed = *yes
		return applyDefaults(cmd, args)
	}
	cmd.ValidArgsFunction = conn.completeTopics
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !agreed && (!isTerminal(os.Stdin) || !isTerminal(os.Stderr)) {
			return errors.New("nothing was deleted: there is no terminal to ask on, so give --yes")
		}
		return conn.runInterruptibly(cmd.Context(), func(alias *handle.Alias) error {
			return alias.DeleteTopic(args[0], func(partitions int) error {
				if !agreed && !ask(fmt.Sprintf("Delete topic %s (partitions: %d) and all its messages?", args[0], partitions)) {
					return errors.New("nothing was deleted")
				}
				return cmd.Context().Err()
			})
		})
	}
	return cmd
}

// ask reports whether the user answers yes.
func ask(question string) bool {
	fmt.Fprint(os.Stderr, question, " [y/N] ")
	answer, err := bufio.NewReader(os.Stdin).ReadString('\n')
	answer = strings.ToLower(strings.TrimSpace(answer))
	return err == nil && (answer == "y" || answer == "yes")
}
