// Runs a small network on Arm NN's reference backend with external profiling on.
// Usage: network INFERENCES GAP_MS [no-timeline]
// It prints a line after each inference. Linked with mark.cpp, it marks each for LTTng-UST.
#include <armnn/ArmNN.hpp>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

extern "C" __attribute__((weak)) void mark(const char *, int) {
}

using namespace armnn;

static const TensorInfo VECTOR(TensorShape({1, 256}), DataType::Float32);

static void nap(int ms) {
    std::this_thread::sleep_for(std::chrono::milliseconds(ms));
}

static IConnectableLayer *after(IConnectableLayer *from, IConnectableLayer *to) {
    from->GetOutputSlot(0).SetTensorInfo(VECTOR);
    from->GetOutputSlot(0).Connect(to->GetInputSlot(0));
    return to;
}

static INetworkPtr build() {
    INetworkPtr graph = INetwork::Create();
    ActivationDescriptor relu, sigmoid;
    relu.m_Function = ActivationFunction::ReLu;
    sigmoid.m_Function = ActivationFunction::Sigmoid;
    auto *stem = after(graph->AddInputLayer(0, "input"), graph->AddActivationLayer(relu, "relu"));
    auto *gate = after(stem, graph->AddActivationLayer(sigmoid, "gate"));
    auto *sum = after(gate, graph->AddAdditionLayer("sum"));
    stem->GetOutputSlot(0).Connect(sum->GetInputSlot(1));
    auto *softmax = after(sum, graph->AddSoftmaxLayer(SoftmaxDescriptor(), "softmax"));
    after(softmax, graph->AddOutputLayer(0, "output"));
    return graph;
}

int main(int count, char **arguments) {
    if (count < 3)
        return 2;
    IRuntime::CreationOptions options;
    options.m_ProfilingOptions.m_EnableProfiling = true;
    options.m_ProfilingOptions.m_TimelineEnabled = count == 3;
    IRuntimePtr runtime = IRuntime::Create(options);
    nap(100); // for the tool's commands to arrive

    NetworkId id;
    INetworkPtr graph = build();
    if (runtime->LoadNetwork(id, Optimize(*graph, {Compute::CpuRef}, runtime->GetDeviceSpec())) !=
        Status::Success)
        return 1;
    TensorInfo constant = VECTOR;
#if ARMNN_MAJOR_VERSION >= 27
    constant.SetConstant(true);
#endif
    std::vector<float> in(VECTOR.GetNumElements(), 0.5F), out(in.size());
    for (int number = 0; number < atoi(arguments[1]); number++) {
        mark("before", number);
        Status status = runtime->EnqueueWorkload(id, {{0, ConstTensor(constant, in.data())}},
                                                 {{0, Tensor(VECTOR, out.data())}});
        mark("after", number);
        if (status != Status::Success)
            return 1;
        printf("%d\n", number);
        fflush(stdout);
        nap(atoi(arguments[2]));
    }
    nap(100); // counters leave only on a tick
    return 0;
}
