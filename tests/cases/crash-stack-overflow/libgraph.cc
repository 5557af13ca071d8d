#include <memory>

struct GraphNode {
    std::shared_ptr<GraphNode> input;

    __attribute__((noinline)) ~GraphNode() = default;
};

extern "C" void build_and_drop_graph()
{
    std::shared_ptr<GraphNode> output;

    for (int i = 0; i < 1000000; i++) {
        auto node = std::make_shared<GraphNode>();

        node->input = output;
        output = node;
    }
}
