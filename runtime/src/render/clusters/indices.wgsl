// Writes the draws and the indices of the candidates that have been added since the last time.
// An index is a candidate's, and below that a vertex of its page, so one draw takes in any clusters of any instances.

@compute @workgroup_size(WORKGROUP)
fn fill_cluster_draws(@builtin(global_invocation_id) thread: vec3u) {
    let draw = item_of(thread);
    if draw == 0u {
        cuts.queue_start = cuts.queue_end;
        cuts.queue_end = atomicLoad(&cuts.queue_length);
    }
    if draw >= frame.cluster_draw_count * BLENDED_LIST {
        return;
    }
    let count = atomicExchange(&cuts.totals[draw].index_count, 0u);
    if count > 0u {
        let first = atomicAdd(&cuts.index_count, count);
        cuts.totals[draw].first_index = first;
        draws[draw] = DrawArgs(count, 1u, first, 0u, 0u);
    }
}

// A workgroup takes a candidate at a time.
@compute @workgroup_size(WORKGROUP)
fn write_indices(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    for (var entry = cuts.queue_start + group.x; entry < cuts.queue_end; entry += frame.cluster_threads / WORKGROUP) {
        let index = candidates[entry].queued;
        let word = candidates[index].cluster;
        let cluster = cluster_at(word);
        let first = cuts.totals[candidates[index].draw].first_index + candidates[index].first_index;
        let count = 3u * (cluster.primitive_and_count & ((1u << COUNT_BITS) - 1u));
        for (var corner = thread; corner < count; corner += WORKGROUP) {
            let vertex = (page_pool[word + cluster.indices + corner / 2u] >> (corner % 2u * 16u)) & 0xffffu;
            cluster_indices[first + corner] = (index << PAGE_VERTEX_BITS) | vertex;
        }
    }
}
