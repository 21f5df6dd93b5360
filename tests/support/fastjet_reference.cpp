// Reference results and CPU times from the FastJet and fjcontrib libraries in the PyPI wheel.
// fastjet_reference.py compiles and calls this file, and documents each task.
#include <ctime>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "fastjet/ClusterSequenceArea.hh"
#include "fastjet/SISConePlugin.hh"
#include "fastjet/contrib/ConstituentSubtractor.hh"
#include "fastjet/contrib/EnergyCorrelator.hh"
#include "fastjet/contrib/LundGenerator.hh"
#include "fastjet/contrib/Nsubjettiness.hh"
#include "fastjet/contrib/SoftDrop.hh"
#include "fastjet/contrib/SoftKiller.hh"
#include "fastjet/contrib/ValenciaPlugin.hh"
#include "fastjet/contrib/VariableRPlugin.hh"
#include "fastjet/tools/GridMedianBackgroundEstimator.hh"
#include "fastjet/tools/Pruner.hh"
#include "fastjet/tools/Subtractor.hh"

using namespace fastjet;
using namespace fastjet::contrib;
using Particles = std::vector<PseudoJet>;
using Task = std::function<void(const Particles&)>;

static std::vector<double> output;

static void append_values(std::initializer_list<double> values) { output.insert(output.end(), values); }
static void append_momentum(const PseudoJet& p) { append_values({p.px(), p.py(), p.pz(), p.E()}); }
static void append_momenta(const Particles& jets) { for (const auto& jet : jets) append_momentum(jet); }

// Passes all particles to `function` as one Cambridge/Aachen jet.
static Task build_jet_task(std::function<void(const PseudoJet&)> function) {
    return [=](const Particles& particles) {
        ClusterSequence sequence(particles, JetDefinition(cambridge_algorithm, JetDefinition::max_allowable_R));
        function(sequence.inclusive_jets()[0]);
    };
}

static Task build_task(const std::string& name, const double* a) {
    if (name == "active_area") return [=](const Particles& particles) {
        AreaDefinition area(active_area, GhostedAreaSpec(a[2], 1, a[3]));
        JetAlgorithm algorithm = a[0] < 0 ? antikt_algorithm : a[0] > 0 ? kt_algorithm : cambridge_algorithm;
        ClusterSequenceArea sequence(particles, JetDefinition(algorithm, a[1]), area);
        for (const auto& jet : sorted_by_pt(sequence.inclusive_jets(a[4]))) {
            append_momentum(jet);
            append_values({jet.area()});
        }
    };
    if (name == "grid_median") return [=](const Particles& particles) {
        GridMedianBackgroundEstimator estimator(a[0], a[1]);
        estimator.set_particles(particles);
        append_values({estimator.rho(), estimator.sigma(), estimator.rho_m()});
    };
    if (name == "area_median") return [=](const Particles& particles) {
        GridMedianBackgroundEstimator estimator(a[1], 0.55);
        estimator.set_particles(particles);
        AreaDefinition area(active_area, GhostedAreaSpec(a[1]));
        ClusterSequenceArea sequence(particles, JetDefinition(antikt_algorithm, a[0]), area);
        append_momenta(sorted_by_pt(SelectorPtMin(a[2])(Subtractor(&estimator)(sequence.inclusive_jets(a[2])))));
    };
    if (name == "soft_killer") return [=](const Particles& particles) {
        append_momenta(SoftKiller(a[0], a[1])(particles));
    };
    if (name == "constituent_subtraction") {
        auto estimator = std::make_shared<GridMedianBackgroundEstimator>(a[0], 0.55);
        auto subtractor = std::make_shared<ConstituentSubtractor>();
        subtractor->set_distance_type(ConstituentSubtractor::deltaR);
        subtractor->set_max_distance(a[1]);
        subtractor->set_alpha(a[2]);
        subtractor->set_ghost_area(0.01);
        subtractor->set_max_eta(a[0]);
        subtractor->set_background_estimator(estimator.get());
        subtractor->initialize();
        return [=](const Particles& particles) {
            estimator->set_particles(particles);
            append_momenta(subtractor->subtract_event(particles));
        };
    }
    if (name == "soft_drop") {
        auto groomer = std::make_shared<SoftDrop>(a[1], a[0], a[2]);
        groomer->set_reclustering(false);  // the jet already has a Cambridge/Aachen history
        return build_jet_task([=](const PseudoJet& jet) {
            PseudoJet groomed = (*groomer)(jet);
            append_momentum(groomed);
            append_values({groomed.structure_of<SoftDrop>().symmetry(), groomed.structure_of<SoftDrop>().delta_R()});
        });
    }
    if (name == "trimming") return [=](const Particles& particles) {
        ClusterSequence subjets(particles, JetDefinition(kt_algorithm, a[0]));
        double min_pt = a[1] * join(particles).pt();
        append_momentum(SelectorPtMin(min_pt).sum(subjets.inclusive_jets()));
    };
    if (name == "pruning") return [=](const Particles& particles) {
        JetDefinition definition(cambridge_algorithm, JetDefinition::max_allowable_R);
        append_momentum(Pruner(definition, a[0], a[1])(join(particles)));
    };
    if (name == "n_subjettiness") {
        std::vector<std::shared_ptr<Nsubjettiness>> observables;
        NormalizedMeasure measure(a[0], a[1]);
        for (int n = 1; n <= 4; ++n)
            observables.push_back(a[2] == 2 ? std::make_shared<Nsubjettiness>(n, WTA_KT_Axes(), measure)
                                  : a[2]    ? std::make_shared<Nsubjettiness>(n, OnePass_KT_Axes(), measure)
                                            : std::make_shared<Nsubjettiness>(n, KT_Axes(), measure));
        return [=](const Particles& particles) {
            PseudoJet jet = join(particles);
            for (const auto& observable : observables) append_values({(*observable)(jet)});
        };
    }
    if (name == "energy_correlators") return [=](const Particles& particles) {
        PseudoJet jet = join(particles);
        append_values({EnergyCorrelatorC2(a[0])(jet), EnergyCorrelatorD2(a[0])(jet),
                       EnergyCorrelatorN2(a[0])(jet), EnergyCorrelatorM2(a[0])(jet)});
    };
    if (name == "lund_plane") return build_jet_task([](const PseudoJet& jet) {
        for (const auto& step : LundGenerator()(jet))
            append_values({step.Delta(), step.kt(), step.z(), step.m(), step.psi()});
    });
    const bool as_labels = name.ends_with("_labels");
    auto append_jets = [=](const ClusterSequence& sequence, const Particles& jets) {
        if (!as_labels) return append_momenta(jets);
        for (int label : sequence.particle_jet_indices(jets)) append_values({double(label)});
    };
    if (name.starts_with("valencia")) return [=](const Particles& particles) {
        ValenciaPlugin plugin(a[0], a[1], a[2]);
        ClusterSequence sequence(particles, JetDefinition(&plugin));
        append_jets(sequence, sorted_by_E(sequence.exclusive_jets(int(a[3]))));
    };
    if (name.starts_with("variable_r")) return [=](const Particles& particles) {
        VariableRPlugin plugin(a[0], a[1], a[2], VariableRPlugin::AKTLIKE);
        ClusterSequence sequence(particles, JetDefinition(&plugin));
        append_jets(sequence, sorted_by_pt(sequence.inclusive_jets(a[3])));
    };
    if (name.starts_with("siscone")) return [=](const Particles& particles) {
        SISConePlugin plugin(a[0], a[1]);
        ClusterSequence sequence(particles, JetDefinition(&plugin));
        append_jets(sequence, sorted_by_pt(sequence.inclusive_jets(a[2])));
    };
    throw Error("unknown task: " + name);
}

// Returns CPU seconds, or -1 after a FastJet error. output_offsets[i + 1] is the end of event i in the output.
extern "C" double run_task(const char* name, const double* arguments, const double* momenta,
                           const long* offsets, long event_count, long* output_offsets) try {
    ClusterSequence::set_fastjet_banner_stream(nullptr);
    LimitedWarning::set_default_stream(nullptr);
    output.clear();
    Task task = build_task(name, arguments);
    Particles particles;
    std::clock_t start = std::clock();
    for (long event = 0; event < event_count; ++event) {
        particles.clear();
        for (const double* p = momenta + 4 * offsets[event]; p < momenta + 4 * offsets[event + 1]; p += 4)
            particles.emplace_back(p[0], p[1], p[2], p[3]);
        task(particles);
        output_offsets[event + 1] = output.size();
    }
    return double(std::clock() - start) / CLOCKS_PER_SEC;
} catch (const Error&) {
    return -1;
}

extern "C" const double* get_output() { return output.data(); }
