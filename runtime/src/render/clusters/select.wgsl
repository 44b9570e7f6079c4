// From the open groups to the clusters of each cut that may be seen. They are counted first, to find a step that fits.

// The two kernels may round a close case differently.
const SPARE_CANDIDATES = 256u;

fn steps_in(verdict: u32, sight: u32) -> u32 {
    return (verdict >> (4u * select(sight, CAMERA_SIGHT, sight == PICK_SIGHT))) & 15u;
}

// Whether all its faces turn away from the viewer. It is tested in the mesh's space, where the cone is round.
fn faces_away(cut: Cut, cluster: ClusterRecord, sight: u32) -> bool {
    let cone = unpack4x8snorm(cluster.cone);
    let viewer = select(vec4f(cut.to_sun, 0.0), cut.viewer, sight == CAMERA_SIGHT || sight == PICK_SIGHT);
    let away = cluster.center * viewer.w - viewer.xyz;
    let reach = 2.0 * length(cluster.half) * viewer.w;
    return cone.w < 1.0 && dot(away, normalize(cone.xyz)) > cone.w * length(away) + reach;
}

fn may_show(cut: Cut, cluster: ClusterRecord, sight: u32) -> bool {
    if !is_in_sight(sight, sphere_in_cut(cut, cluster.center, length(cluster.half) * 1.001)) {
        return false;
    }
    let primitive = cut.first_primitive + (cluster.primitive_and_count >> COUNT_BITS);
    return !has(CULL_FRUSTUM) || (primitives[primitive].flags & DOUBLE_SIDED) != 0u || !faces_away(cut, cluster, sight);
}

// The first step at which a cluster is in its cut, and the first at which it no longer is.
fn steps_of(cut: Cut, cluster: ClusterRecord, verdict: u32, sight: u32) -> vec2u {
    var finer = 0u;
    if cluster.finer_group != NONE {
        finer = verdicts[cut.first_verdict + cluster.finer_group];
    }
    return vec2u(steps_in(finer, sight), steps_in(verdict, sight));
}

fn count_in_group(index: u32) {
    let cut = cuts.each[cut_of_verdict(index)];
    let page = page_starts[cut.first_group + index - cut.first_verdict];
    var first = vec4u();
    var last = vec4u();
    for (var member = 0u; member < page_pool[page]; member++) {
        let cluster = cluster_at(page + 1u + member * CLUSTER_WORDS);
        for (var sights = verdicts[index] >> SHOWN_SHIFT; sights != 0u; sights &= sights - 1u) {
            let steps = steps_of(cut, cluster, verdicts[index], firstTrailingBit(sights));
            if steps.x < steps.y && may_show(cut, cluster, firstTrailingBit(sights)) {
                first += vec4u(vec4u(0u, 1u, 2u, 3u) - steps.x < vec4u(steps.y - steps.x));
                last += vec4u(vec4u(4u, 5u, 6u, 7u) - steps.x < vec4u(steps.y - steps.x));
            }
        }
    }
    for (var step = 0u; step < 4u; step++) {
        atomicAdd(&cuts.needed[step], first[step]);
        atomicAdd(&cuts.needed[step + 4u], last[step]);
    }
}

@compute @workgroup_size(WORKGROUP)
fn count_clusters(@builtin(global_invocation_id) thread: vec3u) {
    for (var index = thread.x; index < cuts.verdict_count; index += frame.cluster_threads) {
        if (verdicts[index] >> SHOWN_SHIFT) != 0u {
            count_in_group(index);
        }
    }
}

fn select_in_group(index: u32, step: u32) {
    let cut_index = cut_of_verdict(index);
    let cut = cuts.each[cut_index];
    let page = page_starts[cut.first_group + index - cut.first_verdict];
    for (var member = 0u; member < page_pool[page]; member++) {
        let word = page + 1u + member * CLUSTER_WORDS;
        let cluster = cluster_at(word);
        for (var sights = verdicts[index] >> SHOWN_SHIFT; sights != 0u; sights &= sights - 1u) {
            let sight = firstTrailingBit(sights);
            let steps = steps_of(cut, cluster, verdicts[index], sight);
            if steps.x <= step && step < steps.y && may_show(cut, cluster, sight) {
                add_candidate(cut_index, cut, word, cluster, sight);
            }
        }
    }
}

@compute @workgroup_size(WORKGROUP)
fn select_clusters(@builtin(global_invocation_id) thread: vec3u) {
    if thread.x >= cuts.verdict_count {
        return;
    }
    var step = 0u;
    while step + 1u < STEP_COUNT && atomicLoad(&cuts.needed[step]) + SPARE_CANDIDATES > frame.candidate_capacity {
        step++;
    }
    for (var index = thread.x; index < cuts.verdict_count; index += frame.cluster_threads) {
        if (verdicts[index] >> SHOWN_SHIFT) != 0u {
            select_in_group(index, step);
        }
    }
}
