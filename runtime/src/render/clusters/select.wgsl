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

// A cluster of a group that shows some.
struct Member {
    cut: u32,
    verdict: u32,
    // Where its record is in the pool.
    word: u32,
}

// A workgroup takes a group at a time, with a thread for each cluster. Threads to spare get no verdict.
fn member_of(shown: u32, thread: u32) -> Member {
    let index = verdicts[frame.verdict_capacity + shown];
    let cut = cut_of_verdict(index);
    let page = page_starts[cuts.each[cut].first_group + index - cuts.each[cut].first_verdict];
    return Member(cut, select(0u, verdicts[index], thread < page_pool[page]), page + 1u + thread * CLUSTER_WORDS);
}

var<workgroup> needed_here: array<atomic<u32>, STEP_COUNT>;

@compute @workgroup_size(WORKGROUP)
fn count_clusters(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    if thread < STEP_COUNT {
        atomicStore(&needed_here[thread], 0u);
    }
    workgroupBarrier();
    for (var shown = group.x; shown < atomicLoad(&cuts.shown_count); shown += frame.cluster_threads / WORKGROUP) {
        let member = member_of(shown, thread);
        for (var sights = member.verdict >> SHOWN_SHIFT; sights != 0u; sights &= sights - 1u) {
            let cut = cuts.each[member.cut];
            let cluster = cluster_at(member.word);
            let steps = steps_of(cut, cluster, member.verdict, firstTrailingBit(sights));
            if steps.x < steps.y && may_show(cut, cluster, firstTrailingBit(sights)) {
                for (var step = steps.x; step < steps.y; step++) {
                    atomicAdd(&needed_here[step], 1u);
                }
            }
        }
    }
    workgroupBarrier();
    if thread < STEP_COUNT {
        atomicAdd(&cuts.needed[thread], atomicLoad(&needed_here[thread]));
    }
}

@compute @workgroup_size(WORKGROUP)
fn select_clusters(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    var step = 0u;
    while step + 1u < STEP_COUNT && atomicLoad(&cuts.needed[step]) + SPARE_CANDIDATES > frame.candidate_capacity {
        step++;
    }
    for (var shown = group.x; shown < atomicLoad(&cuts.shown_count); shown += frame.cluster_threads / WORKGROUP) {
        let member = member_of(shown, thread);
        for (var sights = member.verdict >> SHOWN_SHIFT; sights != 0u; sights &= sights - 1u) {
            let cut = cuts.each[member.cut];
            let cluster = cluster_at(member.word);
            let sight = firstTrailingBit(sights);
            let steps = steps_of(cut, cluster, member.verdict, sight);
            if steps.x <= step && step < steps.y && may_show(cut, cluster, sight) {
                add_candidate(member.cut, cut, member.word, cluster, sight);
            }
        }
    }
}
